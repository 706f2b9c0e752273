# Runs when someone moves or copies mail out of Junk.
require ["vnd.dovecot.pipe", "copy", "imapsieve", "environment", "variables"];

# Emptying Junk teaches nothing. Add any other name that your users' Trash goes by.
if environment :matches "imap.mailbox" [
  "*Trash*", "*Deleted*", "Bin", "INBOX?Bin", "*Junk*", "Spam", "INBOX?Spam",
  "*Papierkorb*", "*Gelöscht*", "*Corbeille*", "*supprimés*", "*Papelera*", "*eliminados*",
  "*Lixeira*", "*excluídos*", "*Cestino*", "*eliminata*", "*Prullenbak*", "*Verwijderde*",
  "*Корзина*", "*Удаленные*", "*ゴミ箱*"
] {
  stop;
}

if environment :matches "imap.user" "*" {
  pipe :copy "spamfilter-learn" ["ham", "${1}"];
}
