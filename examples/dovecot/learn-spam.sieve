# Runs when someone moves or copies mail into Junk.
require ["vnd.dovecot.pipe", "copy", "imapsieve", "environment", "variables"];

if environment :matches "imap.user" "*" {
  pipe :copy "spamfilter-learn" ["spam", "${1}"];
}
