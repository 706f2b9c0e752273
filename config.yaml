# Settings for trying spamfilter out in this folder, as `make run` does. Nothing leaves the
# machine. examples/config.yaml is the one to install, and docs/settings.md lists every setting.

database: sqlite:///var/spamfilter.db   # relative paths start at this file's folder

proxy:
  listen: 127.0.0.1:10025
  next_hop: maildir:var/Maildir

thresholds:
  tag: 5
  reject: null
