# shellcheck shell=bash
# `setup` with Debian's Postfix, Dovecot and OpenDKIM, up to going live. postfix-rebooted.sh goes on.

debconf-set-selections <<END
postfix postfix/main_mailer_type select Internet Site
postfix postfix/mailname string example.org
postfix postfix/root_address string ann
END
install_servers
sed -i 's/^Socket.*/Socket inet:8891@localhost\nMode v/' /etc/opendkim.conf
# As OpenDKIM's guides have it.
postconf -e milter_protocol=2 smtpd_milters=inet:localhost:8891 'non_smtpd_milters=$smtpd_milters' \
    'mailbox_command=/usr/lib/dovecot/dovecot-lda -f "$SENDER" -a "$RECIPIENT"'
# Mail is stored compressed, by a plugin that is named after conf.d is read.
printf 'mail_plugins = zlib\nplugin {\n  zlib_save = gz\n}\n' > /etc/dovecot/local.conf
systemctl restart opendkim postfix dovecot
deliver old
doveadm flags add -u ann '\Seen' all

says 'spamfilter setup' install_package
keep_files
fails spamfilter setup <<< $'n\nn'
says 'All files are as before' refusal spamfilter setup --yes --to nobody-here@example.org
systemctl stop postfix
says 'postfix is not running' refusal spamfilter setup --yes
systemctl start postfix
files_are_as_before
deliver unfiltered

says 'Changed: 9 files, the list of domains, the lessons' \
    spamfilter setup --update-from http://127.0.0.1:8000/top.csv <<< $'y\ny'
grep 'lists: \[spamcop\]' $SETTINGS
systemctl is-active spamfilter-sync.timer
fails systemctl is-enabled spamfilter-update.timer
says 'Nothing changed' spamfilter setup --yes --domain example.org --dns-list spamcop
deliver observed "$GTUBE"
says 'X-Spamfilter-Observed: Yes' stored observed
says 'mailbox: INBOX' stored observed
systemctl stop spamfilter
deliver unscanned

says 'Stopped: 1 ' spamfilter setup --go-live --yes
says inet:localhost:8891 postconf smtpd_milters
