# Forged and machine-made headers, and senders that cost nothing to be.

signs:
  - name: FROM_FREE_MAIL
    description: Comes from a free mailbox
    test: from_free_mail
    examples:
      hit: {author: ann@gmail.com}
      miss: {author: ann@example.org}

  - name: UNSIGNED
    description: Has no DKIM signature, which large providers now require of any mailing
    test: signatures = 0
    examples:
      hit: Hello
      miss: {header: {DKIM-Signature: 'v=1; d=example.org'}}

  - name: REPLY_ELSEWHERE
    description: Sends replies to another domain
    test: reply_elsewhere
    none: [FROM_A_LIST]
    examples:
      hit: {header: {Reply-To: ann@other.example}}
      miss: {header: {Reply-To: help@mail.example.org}}

  - name: SENT_BY_SCRIPT
    description: Was sent by a script on a web server
    header: {X-PHP-Originating-Script: .}
    examples:
      hit: {header: {X-PHP-Originating-Script: '33:send.php'}}
      miss: Hello

  - name: HIGH_PRIORITY
    description: Marks itself as urgent
    header: {X-Priority: '^[12]'}
    examples:
      hit: {header: {X-Priority: 1 (Highest)}}
      miss: {header: {X-Priority: 3}}

  - name: FROM_THE_READER
    description: Gives the reader's own address as its author
    test: from_reader
    examples:
      hit: {author: reader@example.com}
      miss: {author: colleague@example.com}

  - name: OFFICIAL_NAME
    description: Its author's name is that of a department
    author: '\b(support|helpdesk|help desk|admin(istrator)?|security|billing|webmail|postmaster|notifications?|payroll|accounts?|customer (care|service)|service client|kundenservice|soporte|suporte|atendimento|banco|bank)\b.*<'
    examples:
      hit: {author: Billing Team <a@example.org>}
      miss: {author: Ann <support@example.org>}

  - name: DOUBTFUL_SENDER
    description: Has a sender that an honest firm would not use
    any:
      - FROM_CHEAP_DOMAIN
      - FROM_RANDOM_NAME
      - FROM_DEFAULT_HOST
      - FROM_NO_REAL_DOMAIN
      - DEPARTMENT_AT_FREE_MAIL
      - NAME_IS_BRAND
      - NAME_IS_READERS_DOMAIN
      - NAME_IS_OTHER_ADDRESS
      - NAME_DISGUISED
      - LOOK_ALIKE_DOMAIN
      - BRAND_FORGED
      - TEMPLATE_LEFT_IN
    examples:
      hit: {author: a@deals.cfd}
      miss: {author: a@deals.example}

rules:
  - name: FROM_CHEAP_DOMAIN
    description: Comes from a domain ending that is sold for pennies, and mostly abused
    author: '\.(autos|beauty|boats|bond|buzz|cam|cf|cfd|christmas|click|cyou|fun|ga|gq|hair|homes|icu|lat|lol|makeup|ml|mom|monster|motorcycles|pics|pw|quest|rest|sbs|skin|tk|top|uno|xin|xyz|yachts|(my|biz|web)\.id|(sa|za|ru)\.com)>$'
    none: [CONVERSATION]
    points: 1.5
    examples:
      hit: [{author: a@offers.sbs}, {author: a@mail.x.my.id}]
      miss: {author: top@desktop.example}

  - name: FROM_RANDOM_NAME
    description: Comes from a domain that looks typed at random
    author:
      - '@([^>]*\.)?[a-z0-9-]*[bcdfgjklmnpqrstvwxz]{8}[a-z0-9-]*\.[^>]+>$'
      - '@([^>]*\.)?[a-z0-9]*([a-z]+[0-9]+){3}[a-z]+[a-z0-9]*\.[^>]+>$'
    none: [CONVERSATION]
    points: 1.5
    examples:
      hit: [{author: a@xkqzvbtrw.example}, {author: a@mail.k3j9x2p.example}]
      miss: [{author: a@selbstschutz.example}, {author: a@em1234.b2b.example}]

  - name: FROM_DEFAULT_HOST
    description: Comes from the name that a hosting service gives to any customer
    author: '@[^>]+\.(onmicrosoft\.com|firebaseapp\.com|web\.app|hstgr\.cloud|contaboserver\.net|cloudapp\.azure\.com|compute\.amazonaws\.com|googleusercontent\.com|secureserver\.net|duckdns\.org)>$'
    test: links_home = 0
    none: [CONVERSATION]
    points: 1.5
    examples:
      hit: {author: noreply@app-1f2e.firebaseapp.com}
      miss: {author: noreply@microsoft.com}

  - name: FROM_NO_REAL_DOMAIN
    description: Comes from a domain without an ending, with links to the web
    author: '@[^.>]*>$'
    test: links_elsewhere
    html: '(?i)<a '
    points: 1.5
    examples:
      hit: {author: Bank <info@server12>, html: '<a href="https://other.example/">Go</a>'}
      miss: {author: root@localhost, body: The backup is done}

  - name: DEPARTMENT_AT_FREE_MAIL
    description: Writes as a department, from a free mailbox
    all: [FROM_FREE_MAIL, OFFICIAL_NAME]
    none: [CONVERSATION]
    points: 1.5
    examples:
      hit: {author: Billing Support <x71@gmail.com>}
      miss: {author: Billing Support <billing@example.org>}

  - name: REPLY_TO_FREE_MAIL
    description: Sends replies to a free mailbox that is not the author's
    test: reply_to_free_mail
    none: [HAS_CONTEXT]
    points: 1.5
    examples:
      hit: {header: {Reply-To: claims@gmail.com}}
      miss: {author: ann@gmail.com, header: {Reply-To: ann@gmail.com}}

  - name: DATE_IN_FUTURE
    description: Is dated more than a day after it arrived, to stay on top of the inbox
    test: hours_ahead > 26
    points: 1.5
    examples:
      hit: {header: {Received: 'by mx; Thu, 01 Jan 2026 10:00:00 +0000'}}
      miss: {header: {Received: 'by mx; Mon, 05 Jan 2026 01:00:00 +0000'}}

  - name: TEMPLATE_LEFT_IN
    description: Its Message-ID holds a placeholder that a mailing tool failed to fill
    header: {Message-ID: '(?i)\[[a-z]+_?\d+\]|\{[a-z_]+\}|%[a-z_]{3,}%|#[a-z_]+#'}
    none: [CONVERSATION]
    points: 2
    examples:
      hit: {header: {Message-ID: '<[an10].[an6]@x.example>'}}
      miss: {header: {Message-ID: '<a1@[192.0.2.1]>'}}

  - name: MESSAGE_ID_MALFORMED
    description: Has a Message-ID that no mail program would write
    header: {Message-ID: '^<?[\w.$-]+@?>?$|@.*@.*@'}
    none: [HAS_CONTEXT]
    points: 0.7
    examples:
      hit: {header: {Message-ID: '<123456@>'}}
      miss: Hello

  - name: ANCIENT_MAILER
    description: Claims a mail program of twenty years ago, as bulk tools do, in a mail without a thread
    header: {X-Mailer: '^Microsoft Outlook Express 6\.00\.2600\.0000', Content-Type: '(?i)windows-1251'}
    none: [CONVERSATION]
    points: 2
    examples:
      hit: {header: {X-Mailer: Microsoft Outlook Express 6.00.2600.0000, Content-Type: text/plain; charset=Windows-1251}}
      miss: {header: {X-Mailer: Microsoft Outlook 16.0}}

  - name: FALSE_REPLY
    description: Its subject claims a reply, but it answers and quotes nothing
    subject: '(?i)^(re|aw|res) ?:'
    none: [HAS_CONTEXT, QUOTES_WITHOUT_MARKS]
    points: 0.7
    examples:
      hit: {subject: 'RE: your payment'}
      miss: {subject: 'Re: lunch', header: {In-Reply-To: '<7@example.com>'}}

  - name: READER_IN_SUBJECT
    description: Has the reader's address in its subject, as mail merged from a bare list does
    test: reader_in_subject
    none: [HAS_CONTEXT]
    points: 1
    examples:
      hit: {subject: Notice for reader@example.com}
      miss: {subject: Notice for Ann}

  - name: SUBJECT_SHOUTS
    description: Has a subject all in capitals
    subject: '^[^\p{Ll}]*\p{Lu}{3}[^\p{Ll}]* \p{Lu}{2}[^\p{Ll}]*\p{Lu}{3}[^\p{Ll}]*$'
    none: [HAS_CONTEXT]
    points: 0.7
    examples:
      hit: {subject: PLEASE READ THIS NOW}
      miss: [{subject: NASA and ESA}, {subject: FYI}]

  - name: TEXT_SHOUTS
    description: Is written mostly in capitals
    test: [text_length > 200, capitals_percent > 70]
    none: [HAS_CONTEXT]
    points: 1
    examples:
      hit: {body: 'READ THIS AT ONCE. ', repeat: 20}
      miss: [READ THIS, {body: 'Read this at once. ', repeat: 20}]
