# What kind of mail this is. All of it can be forged, so none of it takes points away: it only
# keeps rules quiet where their words have an innocent reason to appear.

signs:
  - name: FROM_A_LIST
    description: Came through a discussion list
    header: {List-Post: mailto}
    examples:
      hit: {header: {List-Post: '<mailto:users@example.org>'}}
      miss: {header: {List-Unsubscribe: '<mailto:leave@example.org>'}}

  - name: FROM_A_GROUP
    description: Came through a discussion group that names itself the older way
    header: {Mailing-List: '^(list|contact) '}
    examples:
      hit: {header: {Mailing-List: list users@example.org}}
      miss: Hello

  - name: IS_A_REPLY
    description: Answers another message
    header: {In-Reply-To: '<.+@.+>'}
    examples:
      hit: {header: {In-Reply-To: '<7@example.com>'}}
      miss: {subject: 'Re: our talk'}

  - name: QUOTES_A_MESSAGE
    description: Quotes several lines of another message
    body: '(?m)^> ?\S'
    times: 3
    examples:
      hit: "> one\n> two\n> three\nAgreed."
      miss: "> one\nAgreed."

  - name: QUOTES_WITHOUT_MARKS
    description: Has another message's heading in its text
    text: '\b(wrote|schrieb|escribio|escreveu|a ecrit) ?:|original message|\b(sent|gesendet|enviad[oa]|envoye) ?: '
    examples:
      hit: 'On Monday, Ann wrote: shall we?'
      miss: Ann wrote a book

  - name: IS_A_BOUNCE
    description: Reports on the delivery of another message
    header: {Content-Type: '(?i)^multipart/report'}
    examples:
      hit: {header: {Content-Type: multipart/report}}
      miss: Your message could not be delivered

  - name: CONVERSATION
    description: Is part of an exchange between people
    any: [FROM_A_LIST, FROM_A_GROUP, IS_A_REPLY, QUOTES_A_MESSAGE, IS_A_BOUNCE]
    examples:
      hit: {header: {In-Reply-To: '<7@example.com>'}}
      miss: Hello

  - name: CAN_UNSUBSCRIBE
    description: Has the header for leaving a mailing
    header: {List-Unsubscribe: .}
    examples:
      hit: {header: {List-Unsubscribe: '<https://example.org/leave>'}}
      miss: To unsubscribe, reply

  - name: SIGNED_BY_BRAND
    description: Is signed for a known brand, which may send in its customers' names
    test: [from_brand, signed_by_author]
    examples:
      hit: {author: dse@docusign.net, header: {DKIM-Signature: 'v=1; d=docusign.net'}}
      miss: {author: dse@docusign.net}

  - name: ORDERLY_SENDER
    description: Is signed for, and links to, the author's own unremarkable domain
    test: [signed_by_author, links_home]
    none: [DOUBTFUL_SENDER]
    examples:
      hit: {body: 'https://www.example.org/', header: {DKIM-Signature: 'v=1; d=example.org'}}
      miss:
        - https://www.example.org/
        - {body: 'https://example.net.example/', header: {DKIM-Signature: 'v=1; d=example.org'}}

  - name: LONG_READ
    description: Has the length and the many links of a newsletter or an article
    test: [text_length > 4000, links >= 5]
    examples:
      hit: {html: '<a href=//a.example/1>1</a><a href=//a.example/2>2</a><a href=//a.example/3>3</a><a href=//a.example/4>4</a><a href=//a.example/5>5</a>', body: 'A line of an article. ', repeat: 200}
      miss: https://a.example/

  - name: ORDERLY_MAILING
    description: Is a mailing through an established service
    all: [CAN_UNSUBSCRIBE]
    test: [signatures, links_to_services]
    none: [DOUBTFUL_SENDER]
    examples:
      hit: {body: 'https://a.list-manage.com/1 https://a.list-manage.com/2', header: {List-Unsubscribe: '<x>', DKIM-Signature: d=mailchimpapp.net}}
      miss: {body: 'https://other.example/1 https://other.example/2', header: {List-Unsubscribe: '<x>', DKIM-Signature: d=other.example}}

  - name: HAS_CONTEXT
    description: Looks like a conversation, an article, or an orderly sender's mail
    any: [CONVERSATION, ORDERLY_SENDER, ORDERLY_MAILING, LONG_READ]
    examples:
      hit: {header: {In-Reply-To: '<7@example.com>'}}
      miss: Hello

rules:
  - name: GTUBE
    description: Holds the standard test string for spam filters
    body: 'XJS\*C4JDBQADN1\.NSBN3\*2IDNEN\*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL\*C\.34X'
    points: 1000
    fades: false
    examples:
      hit: XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X
      miss: The GTUBE string tests a filter
