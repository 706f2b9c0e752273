# shellcheck shell=bash
# The filter is live after a reboot. Users teach it, the other units work, and `--undo` restores all.

start_network_services
deliver tagged "$GTUBE"
says 'mailbox: Junk' stored tagged
spamfilter doctor

python3 - <<END
import imaplib
with imaplib.IMAP4("127.0.0.1") as client:
    client.login("ann", "secret")
    client.select("INBOX")
    assert b"Subject: old" in client.uid("FETCH", "1", "BODY[]")[1][0][1]
    assert client.uid("MOVE", "1", "Junk")[0] == "OK"
END
eventually says '^ann@example.org  *1 ' spamfilter users

echo 'report: {to: [ann@example.org]}' >> $SETTINGS
systemctl start spamfilter-{sync,recall,report,digest,train}.service
eventually says 'mailbox: INBOX' stored 'Spam report'
sed -i '$d' $SETTINGS

says 'setup --undo' refusal apt-get remove -y -qq spamfilter
systemctl is-active spamfilter
spamfilter setup --undo --yes
files_are_as_before
apt-get purge -y -qq spamfilter
deliver afterwards "$GTUBE"
says 'mailbox: INBOX' stored afterwards
