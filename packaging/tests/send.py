"""Usage: send.py SUBJECT [BODY]

Sends one message to the proxy, or to $PORT. Like a mail server, it tries again until it is taken.
"""

import os
import smtplib
import sys
import time
from email.message import EmailMessage
from email.utils import formatdate, make_msgid

message = EmailMessage()
message["From"] = "bob@example.net"
message["To"] = "ann@example.org"
message["Subject"] = sys.argv[1]
message["Date"] = formatdate()
message["Message-ID"] = make_msgid(domain="example.net")
message.set_content(sys.argv[2] if len(sys.argv) > 2 else "Shall we meet at noon?")

port = int(os.environ.get("PORT", 10025))
while True:
    try:
        client = smtplib.SMTP("127.0.0.1", port, local_hostname="mx.example.net")
        client.send_message(message)
        break
    except OSError as error:
        if getattr(error, "smtp_code", 0) >= 500:
            raise
        time.sleep(0.2)
client.close()
