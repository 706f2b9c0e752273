# shellcheck shell=bash
# What the cases share. They run inside the clean system.

export DEBIAN_FRONTEND=noninteractive
SETTINGS=/etc/spamfilter/config.yaml
DATA=/var/lib/spamfilter
GTUBE='XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X'

install_package() {
    apt-get install -y -qq --no-install-recommends "$@" /srv/spamfilter.deb
}

# `set -e` overlooks a command that has `!` before it.
fails() {
    if "$@"; then return 1; fi
}

says() {
    local output
    output=$("${@:2}")
    grep -- "$1" <<< "$output"
}

deliver_to_maildir() {
    sed -i "s|next_hop: .*|next_hop: maildir:$DATA/Maildir|" $SETTINGS
}

send() {
    python3 /srv/tests/send.py "$@"
}

delivered() {
    grep -rlx "Subject: $1.\?" $DATA/Maildir/new | wc -l
}

eventually() {
    local deadline=$((SECONDS + 120))
    until "$@"; do
        [ $SECONDS -lt $deadline ] || return 1
        sleep 0.2
    done
}

# What a command that must fail says.
refusal() {
    fails "$@" 2>&1
}

# A resolver for which one DNS list answers, and a web server with a list of domains.
start_network_services() {
    mkdir -p /srv/web
    printf '1,example.com\n2,example.net\n' > /srv/web/top.csv
    systemd-run python3 -m http.server --bind 127.0.0.1 --directory /srv/web 8000
    systemd-run --service-type=forking dnsmasq --no-resolv --local=/#/ --bind-interfaces \
        --listen-address=127.0.0.1 --host-record=2.0.0.127.bl.spamcop.net,127.0.0.2
}

install_servers() {
    useradd --create-home ann
    echo ann:secret | chpasswd
    xargs apt-get install -y -qq --no-install-recommends python3 < /srv/servers
    sed -i 's|^mail_location.*|mail_location = maildir:~/Maildir|' /etc/dovecot/conf.d/10-mail.conf
    start_network_services
}

# The folder and the header of Ann's message with this subject.
stored() {
    doveadm fetch -u ann 'mailbox hdr' subject "$1"
}

# Through the mail server, into Ann's mailbox.
deliver() {
    PORT=25 send "$@"
    eventually says mailbox stored "$1"
}

list_files() {
    find /etc/{spamfilter,dovecot,postfix,exim4,systemd} -printf '%p %u %g %m\n' \
        -type f -exec sha256sum {} + 2> /dev/null | sort || true
}

keep_files() {
    list_files > /srv/files
    grep $SETTINGS /srv/files
}

files_are_as_before() {
    list_files | diff /srv/files -
}
