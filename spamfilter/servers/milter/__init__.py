"""The milter protocol, version 6, for Postfix and Sendmail."""
