"""Sends one good message and one test spam: send.py [HOST:PORT [RECIPIENT]]"""

import smtplib
import sys
from email.message import EmailMessage
from email.utils import formatdate, make_msgid

TEXTS = {
    "Lunch on Friday": "Shall we try the new place by the station?",
    "A test of the filter": "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X",
}

address = sys.argv[1] if len(sys.argv) > 1 else "127.0.0.1:10025"
recipient = sys.argv[2] if len(sys.argv) > 2 else "recipient@example.com"
try:
    with smtplib.SMTP(address, local_hostname="localhost") as server:
        for subject, text in TEXTS.items():
            message = EmailMessage()
            message["From"] = "sender@example.org"
            message["To"] = recipient
            message["Subject"] = subject
            message["Date"] = formatdate(localtime=True)
            message["Message-ID"] = make_msgid(domain="example.org")
            message.set_content(text)
            server.send_message(message)
            print(f"Accepted: {subject}")
except OSError as error:
    sys.exit(f"{address}: {error}")
