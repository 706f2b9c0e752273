# shellcheck shell=bash
# `setup` with Debian's Exim, in one file and split, and Dovecot.

debconf-set-selections <<END
exim4-config exim4/dc_eximconfig_configtype select internet site; mail is sent and received directly using SMTP
exim4-config exim4/mailname string example.org
exim4-config exim4/dc_other_hostnames string example.org
exim4-config exim4/dc_postmaster string ann
END
install_servers
install_package
says 'not filed in Junk' spamfilter setup --dry-run

# As docs/dovecot.md has it.
transport=/usr/share/spamfilter/examples/exim/dovecot-transport.conf
install -m 644 $transport /etc/exim4/conf.d/transport/30_dovecot
sed -i "/^begin transports/r $transport" /etc/exim4/exim4.conf.template
sed -i "s/^dc_localdelivery=.*/dc_localdelivery='dovecot_delivery'/" /etc/exim4/update-exim4.conf.conf

for split in false true; do
    sed -i "s/^dc_use_split_config=.*/dc_use_split_config='$split'/" /etc/exim4/update-exim4.conf.conf
    systemctl restart exim4 dovecot
    keep_files
    fails says 'not filed in Junk' spamfilter setup --dry-run
    says 'has passed the mail server and the filter' spamfilter setup --yes --skip update
    says 'Nothing changed' spamfilter setup --yes --skip update
    deliver "observed-$split" "$GTUBE"
    says 'X-Spamfilter-Observed: Yes' stored "observed-$split"
    systemctl stop spamfilter
    deliver "unscanned-$split"

    spamfilter setup --go-live --yes --skip update
    deliver "tagged-$split" "$GTUBE"
    says 'mailbox: Junk' stored "tagged-$split"
    spamfilter doctor

    spamfilter setup --undo --yes
    files_are_as_before
    deliver "afterwards-$split" "$GTUBE"
    says 'mailbox: INBOX' stored "afterwards-$split"
done
