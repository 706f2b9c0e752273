# shellcheck shell=bash
# The package takes the place of a running installation that was made with pip.

# As the manual of that release says.
cd /srv/release || exit
apt-get install -y -qq python3-venv
/usr/bin/python3 -m venv /opt/spamfilter
/opt/spamfilter/bin/pip install --quiet --no-index --find-links /srv/wheels /srv/wheels/spamfilter-*.whl
ln -s /opt/spamfilter/bin/spamfilter /usr/local/bin/
install -D -m 644 examples/config.yaml /etc/spamfilter/config.yaml
install -D -m 644 systemd/spamfilter.conf /etc/sysusers.d/spamfilter.conf
install -m 644 systemd/*.service systemd/*.timer /etc/systemd/system/
systemd-sysusers
deliver_to_maildir
sed -i 's/quarantine: null/quarantine: 10/' $SETTINGS
sed -i 's/^Description=.*/Description=Our own/' /etc/systemd/system/spamfilter-digest.service
systemctl enable --now spamfilter spamfilter-train.timer
spamfilter completion bash | install -D -m 644 /dev/stdin /usr/local/share/bash-completion/completions/spamfilter

send before
send held "$GTUBE"
spamfilter learn --ham $DATA/Maildir
spamfilter block spammer.example
cp $SETTINGS /srv/settings

# With settings that the new release refuses, the old daemon goes on, also if the package is given up.
echo 'no_such_setting: 1' >> $SETTINGS
old=$(systemctl show --property MainPID spamfilter)
fails install_package
[ "$(systemctl show --property MainPID spamfilter)" = "$old" ]
cp /srv/settings $SETTINGS
apt-get purge -y -qq spamfilter
systemctl is-active spamfilter
systemctl is-active spamfilter-train.timer
says enabled systemctl is-enabled spamfilter
cmp /srv/settings $SETTINGS

# Mail arrives throughout.
(
    set +x
    count=0
    until [ -e /srv/installed ]; do
        send during
        echo $((++count)) > /srv/sent
    done
) &
install_package
touch /srv/installed
wait $!
send after
[ "$(delivered during)" = "$(cat /srv/sent)" ]
[ "$(delivered before)$(delivered after)$(delivered held)" = 110 ]

cmp /srv/settings $SETTINGS
says /usr/bin/spamfilter systemctl show --property ExecStart spamfilter
says '=/\(usr/\)\?lib/systemd' systemctl show --property FragmentPath spamfilter-train.timer
systemctl is-active spamfilter-train.timer
fails systemctl is-active spamfilter-sync.timer
says 'Our own' systemctl cat spamfilter-digest.service
[ -z "$(find /etc/systemd/system -name 'spamfilter*' -xtype l)" ]
test -L /etc/systemd/system/multi-user.target.wants/spamfilter.service
test /usr/local/bin/spamfilter -ef /usr/bin/spamfilter
ls /var/backups/spamfilter-pip-*/opt/spamfilter/pyvenv.cfg $DATA/spamfilter-format-5-*.db

spamfilter db check
says spammer.example spamfilter lists
says '1 already known' spamfilter learn --ham "$(grep -rl 'Subject: before' $DATA/Maildir/new)"
id=$(spamfilter quarantine list --json | python3 -c 'import json; print(json.loads(input())["id"])')
spamfilter quarantine release "$id"
[ "$(delivered held)" = 1 ]
