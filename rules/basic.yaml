# docs/rules.md describes the format.
rules:
  - name: GTUBE
    description: Holds the standard test string for spam filters
    body: 'XJS\*C4JDBQADN1\.NSBN3\*2IDNEN\*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL\*C\.34X'
    points: 1000

  - name: PROGRAM_ATTACHED
    description: Has an attachment that Windows would run
    attachment: '(?i)\.(exe|scr|pif|bat|cmd|vbs|vbe|wsf|hta|lnk|cpl|msi)[ .]*$'
    points: 3.5

  - name: PROGRAM_POSES_AS_DOCUMENT
    description: Has a program attached under the name of a document
    attachment: '(?i)\.(pdf|docx?|xlsx?|jpe?g|png|txt)[ _.]*\.(exe|scr|pif|bat|cmd|js|vbs|hta|lnk)[ .]*$'
    points: 3

  - name: LINK_HIDES_HOST
    description: A link puts one site's name in front of the site that it opens
    url: '(?i)^https?://[a-z0-9-]+(\.[a-z0-9-]+)*\.(com|net|org)[^/?#]*@'
    points: 3

  - name: MAILBOX_WILL_CLOSE
    description: Threatens to close the reader's mailbox
    body: '(?i)your (e-?mail account|mailbox) will be (closed|suspended|deactivated|deleted)'
    points: 2.5

  - name: STRANGERS_FORTUNE
    description: Offers a share of a stranger's millions
    body: '(?i)(next of kin|unclaimed funds?).{0,400}million|million.{0,400}(next of kin|unclaimed funds?)'
    points: 3

  - name: FILMED_BY_WEBCAM
    description: Claims to have filmed the reader
    body: '(?i)(recorded|filmed) you.{0,80}(webcam|your camera)'
    points: 3
