"""SpamAssassin's protocol, for spamc and Exim, and on the socket for the accounts of this host."""
