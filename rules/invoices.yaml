# False invoices, call-back scams, and requests in the boss's name.

signs:
  - name: CHARGE_ANNOUNCED
    description: Says that the reader has been, or will be, charged
    text:
      - '\b(has been|will be|was|have been) (successfully |auto\W?|automatically )?(charged|debited|renewed|deducted|billed)|\byou (sent|paid) \S*\d|\bauto\W?(renew|debit)|\b(thank you|thanks) for your (order|purchase|payment)|\b(order|payment|purchase|transaction) (\S+ ){0,4}(confirmed|processed|successful|placed)'
      - '\b(se (le )?ha (cargado|cobrado|renovado)|foi (cobrad|debitad|renovad)[oa]|wurde (\S+ ){0,4}(abgebucht|belastet|verlangert)|a ete (debite|renouvele|preleve))'
    examples:
      hit: [Your card has been charged, Se ha renovado su plan, Foi debitado R$ 900, Ihr Abo wurde verlängert, Votre compte a été débité]
      miss: The battery is charged

  - name: CALL_TO_CANCEL
    description: Gives a telephone number as the way to stop a charge
    text:
      - '\b(cancel|refund|dispute|(did|do) ?n.?t (make|authori[sz]e|place|recogni[sz]e)|not (make|authori[sz]e|place|recogni[sz]e|you)|unauthori[sz]ed)\w*\b[^0-9]{0,140}\b(call|contact|reach|dial|helpline|toll.free|support|desk)\b[^0-9]{0,70}\d[\do ().–—-]{8,}\d'
      - '\b(call|contact|reach|dial)\b[^0-9]{0,60}\d[\do ().–—-]{8,}\d[^.]{0,50}\b(cancel|refund|dispute)'
      - '\b(cancelar|stornier\w+|annuler|reembolso|remboursement)\b[^0-9]{0,100}\b(llame|ligue|rufen|appelez|contactez)\b[^0-9]{0,50}\d[\d ().-]{8,}\d'
    examples:
      hit: ['To cancel, call +1 (800) 555-0100', Call 800-555-0100 for a refund, 'Pour annuler, appelez le 01 99 00 00 00']
      miss: You can cancel at any time in your settings

  - name: FAVOURITE_FALSE_CHARGE
    description: Names a product that false invoices favour
    text: '\b(geek ?squad|norton|mc ?afee|lifelock|paypal|bitcoin|btc|coinbase|webroot|best ?buy|(total|pc|network|firewall) (protection|security|defender))\b'
    examples:
      hit: Your Geek Squad plan
      miss: Your gardening plan

rules:
  - name: CALL_BACK_INVOICE
    description: Announces a charge that can be stopped only by telephone
    all: [CHARGE_ANNOUNCED, CALL_TO_CANCEL]
    test: links_home = 0
    none: [HAS_CONTEXT, SIGNED_BY_BRAND]
    points: 2.5
    examples:
      hit: You have been charged $399. To cancel, call 800-555-0100
      miss: 'You have been charged $9. To cancel, call 800-555-0100 or see https://example.org/plan'

  - name: CALL_BACK_FOR_BRAND
    description: Gives a number to call about a favourite product of such scams, or from a free mailbox
    all: [CALL_TO_CANCEL]
    any: [FAVOURITE_FALSE_CHARGE, FROM_FREE_MAIL, FROM_DEFAULT_HOST, CALL_BACK_INVOICE]
    at_least: 2
    none: [HAS_CONTEXT, SIGNED_BY_BRAND]
    points: 2.7
    examples:
      hit: Your Norton plan has been renewed. To cancel, call 800-555-0100
      miss: Your gym plan has been renewed. To cancel, call 800-555-0100

  - name: BRAND_BILL_FROM_FREE_MAIL
    description: Bills the reader for a well-known product, from a free mailbox
    all: [FROM_FREE_MAIL, CHARGE_ANNOUNCED, FAVOURITE_FALSE_CHARGE]
    none: [HAS_CONTEXT, QUOTES_WITHOUT_MARKS]
    points: 2.5
    examples:
      hit: {author: x71@gmail.com, body: Your McAfee plan has been renewed}
      miss: {author: ann@gmail.com, body: The lease has been renewed}

  - name: BANK_DETAILS_CHANGED
    description: Says that payments must go to a new account
    text:
      - '\b(bank(ing)?|account|payment|wire) (details|information|instructions) (have|has) (been )?changed|\b(our|my) new (bank|banking) (account|details)|\b(change|update) my (direct deposit|bank(ing)? (details|information)|payroll)'
      - '\b(nuev[ao]s (cuenta|datos) bancari|novos dados bancarios|(neue|geanderte) bankverbindung|nouvelles coordonnees bancaires|nouveau rib)'
    none: [HAS_CONTEXT]
    points: 1.5
    examples:
      hit: [Our bank details have changed, I want to change my direct deposit, Unsere neue Bankverbindung, Voici notre nouveau RIB]
      miss: Our bank details are on the invoice

  - name: QUICK_FAVOUR
    description: Asks for a quiet errand, such as buying gift cards
    text:
      - '\b(buy|purchase|get|pick up|need) (\S+ ){0,5}(gift ?cards|itunes cards?|steam cards?)|\b(send|give|share|drop|confirm) (me )?your (\w+ )?(cell|mobile|whatsapp)( phone)? (number|#)|\b(task|errand|request) (\w+ ){0,4}(discreetly|urgently)'
      - '\b(comprar (\w+ ){0,3}(tarjetas de regalo|cartoes.presente)|(geschenk|gutschein)karten (\w+ ){0,2}(kaufen|besorgen)|acheter (\w+ ){0,2}cartes.cadeaux)'
    test: [links = 0, text_length < 1000]
    none: [HAS_CONTEXT]
    points: 1.5
    examples:
      hit: [I need you to buy five Apple gift cards, Kannst du Geschenkkarten besorgen]
      miss: Thank you for the gift card

  - name: PAYMENT_REQUEST_DIVERTED
    description: Asks for money or a favour, with replies sent to a free mailbox
    any: [BANK_DETAILS_CHANGED, QUICK_FAVOUR]
    test: reply_to_free_mail
    points: 2.2
    examples:
      hit: {body: Our bank details have changed, header: {Reply-To: accounts9@gmail.com}}
      miss: Our bank details have changed
