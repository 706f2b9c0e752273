# Prizes, miracle products and easy money. Shops shout too, so a pitch counts for little unless
# its sender or its links are doubtful.

signs:
  - name: PRIZE_OFFERED
    description: Says that the reader has won, or been chosen for, a gift
    text:
      - '\byou(.ve| have| are|.re| were) (been )?(\w+ )?(selected|chosen|won|(a|our|the) (\w+ )?winner)\b|\bclaim (your |my |the |a )?(\w+ ){0,2}(prize|reward|gift|bonus|winnings)|\b(reward|prize|gift) (is )?(waiting|awaits|pending)|\b(answer|complete|take) (\w+ ){1,4}survey (\w+ ){0,3}(win|get|receive|claim)|\banswer (&|and) win|\bchance to (win|receive) (a |an )?(brand.new|free)'
      - '\b(has? sido (seleccionad|elegid)|has? ganado|reclam(a|e|ar) (tu|su) (premio|regalo|recompensa))'
      - '\b(voce (foi (selecionad|sortead|escolhid)|ganhou)|resgat(e|ar) (o )?(seu|sua) (premio|brinde|presente|recompensa))'
      - '\b((sie|du) (wurden|wurdest|sind|haben|hast) (\w+ ){0,3}(ausgewahlt|gewonnen|gewinner)|(ihren|deinen) (gewinn|preis) (\w+ )?(abholen|sichern|anfordern|einlosen))'
      - '\b(vous avez (ete (selectionne|choisi|tire au sort)|gagne)|reclame[rz] votre (prix|cadeau|recompense|lot))'
    examples:
      hit: [You have been selected, Has ganado un móvil, Você foi selecionado, Sie wurden ausgewählt, Vous avez gagné]
      miss: We selected a new supplier

  - name: MIRACLE_CURE
    description: Promises a cure or a body that medicine cannot
    text:
      - '\b((melts?|burns?|torch\w*|dissolves?) (\w+ ){0,3}fat|belly fat|lose (up to )?\d+ ?(lbs|pounds|kg)|without (\w+ )?(diet|dieting|exercise)|keto (\w+ )?(gummies|pills)|cbd gummies|(reverses?|cures?|ends?|eliminates?|destroys?|silences?) (\w+ ){0,3}(diabetes|tinnitus|dementia|neuropathy|memory loss|nerve pain|joint pain|fungus)|(weird|odd|strange|bizarre|\d+.second) (\w+ ){0,2}(trick|ritual|hack|method)|(doctors|big pharma|experts|companies) (\w+ ){0,2}(hate|stunned|shocked|baffled|speechless|furious|don.t want)|(shrinks?|enlarged) (\w+ )?prostate|restores? (\w+ ){0,2}(vision|hearing))'
      - '\b((pierd[ae]|perder|adelga\w+) (hasta )?\d+ ?(kg|kilos)|sin (dietas?|ejercicio)|quema(r)? (la )?grasa|(perca|emagreca|elimine) (ate )?\d+ ?(kg|quilos)|sem dieta|queima(r)? (de )?gordura)'
      - '\b(\d+ ?(kg|kilo) (\w+ ){0,4}(abnehmen|verlieren)|ohne (diat|sport)|bauchfett|fettverbrenn|hohle der lowen|perd(ez|re) (jusqu.a )?\d+ ?(kg|kilos)|sans regime|brule.graisses?)'
    examples:
      hit: [This 7-second trick melts fat, Pierde 10 kilos, Emagreça 8 kg, Abnehmen ohne Diät, Perdez 9 kg]
      miss: Trim the fat before roasting

  - name: POTENCY_PILLS
    description: Sells potency, or drugs without a prescription
    text: '\b(v[i1]agra|c[i1]alis|levitra|kamagra|erectile dysfunction|male enhancement|(harder|stronger|rock.hard) erections?|penis (enlarge|size|growth)|(no|without( a)?) prescription|sin receta|sem receita|rezeptfrei|sans ordonnance|potenzmittel|disfuncion erectil|disfuncao eretil)'
    examples:
      hit: [Cialis with no prescription, Potenzmittel rezeptfrei]
      miss: The specialist will see you

  - name: EASY_MONEY
    description: Promises riches without work or risk
    text:
      - '\b((earn|make|making) (up to |over )?[$€£] ?\d[\d,.]*k?\+? (\w+ )?(a|per|every|each) (day|week|hour)|[$€£]\d[\d,.]*k? (daily|weekly)\b|guaranteed (\w+ )?(returns?|profits?|income)|double your (money|bitcoin|investment)|(automated|automatic|ai) (\w+ )?trading (bot|system|platform|robot)|get rich|be your own boss|(secret|mystery).shopper|(received|credited|mined|accumulated) (\w+ )?\d[\d.,]* (btc|bitcoins?|usdt|eth)\b)'
      - '\b((gan[ae]r?|ganh[ae]r?) (hasta |ate )?\S*\d\S* (\S+ )?(al|por) mes (desde|em|sem|sin) |(gan[ae]r?|ganh[ae]r?) (hasta |ate )?\S*\d\S* (\S+ )?(al|por) dia|(ganancias|lucros?|retorno) garanti[zd]|verdienen sie (bis zu )?\S*\d\S* (\w+ )?(pro|am) tag|garantierte (rendite|gewinn)|gagne[rz] (jusqu.a )?\S*\d\S* (\S+ )?par jour|rendement garanti)'
    examples:
      hit: [Earn $900 a day, Gana 500€ al día, Garantierte Rendite, Rendement garanti]
      miss: The room is $90 a night

  - name: CASINO_BONUS
    description: Offers free gambling
    text: '\b(free spins|no.deposit (bonus|required|needed)|(welcome|casino) bonus|giros gratis|tiradas gratis|rodadas gratis|bonus de boas.vindas|freispiele|willkommensbonus|tours gratuits|bonus de bienvenue)\b'
    examples:
      hit: [200 free spins, 50 Freispiele]
      miss: The wheel spins freely

  - name: DATING_BAIT
    description: Offers sex or romance with strangers
    text: '\b((hot|lonely|horny|sexy|naughty|local|single|ukrainian|russian|asian) (women|girls|singles|wives|milfs|moms|ladies|beauties)|hook ?up (tonight|now)|my (nude|naked|private|naughty) (photos|pics|videos?)|wants? to (fuck|meet you tonight)|(mujeres|chicas) (solteras|calientes)|mulheres (solteiras|casadas)|(geile|einsame|heisse) frauen|sextreffen|lust auf (sex|ein treffen)|femmes (celibataires|chaudes|coquines)|plan cul)\b'
    examples:
      hit: [Lonely women near you, Einsame Frauen]
      miss: The singles final is on Sunday

  - name: PROTECTION_SCARE
    description: Says that the reader's device is infected or unprotected
    text: '\b((device|computer|pc|phone) (is|may be|might be) (\w+ )?(at risk|infected|unprotected|no longer protected)|\(?\d+\)? virus(es)? (\w+ )?(found|detected)|(gerat|computer) ist (\w+ )?(infiziert|gefahrdet|ungeschutzt)|(dispositivo|appareil) (esta|est) (infectado|infecte|en riesgo|em risco))'
    examples:
      hit: [Your device is at risk, 5 viruses detected]
      miss: The computer is in the hall

  - name: COLD_SERVICE_PITCH
    description: Offers search ranking or contact lists, unasked
    text: '\b((first|1st|top) (page|position|ranking)s? (of|on|in) google|(going through|came across|checked|reviewed|analy[sz]ed) your (web)?site|seo (audit|proposal|packages?|services)|(attendees?|e-?mail|mailing|contact|users?) lists? (\w+ ){0,3}(interested|purchase|acquir|cost|pricing)|interested in (acquiring|purchasing) (\S+ ){0,6}(list|database)|guest posts? (on|with|opportunit)|do.?follow (back)?links?)'
    examples:
      hit: [We can put you on the first page of Google, Are you interested in acquiring the attendee list]
      miss: The link on your site is broken

  - name: SALES_LURE
    description: Makes one of the usual pitches
    any: &pitches [PRIZE_OFFERED, MIRACLE_CURE, POTENCY_PILLS, EASY_MONEY, CASINO_BONUS, DATING_BAIT, PROTECTION_SCARE]
    none: [CONVERSATION, LONG_READ]
    examples:
      hit: You have been selected
      miss: The minutes are attached

rules:
  - name: PITCH_FROM_STRANGER
    description: Offers a prize, a miracle or easy money, and is not an orderly mailing
    any: [SALES_LURE, COLD_SERVICE_PITCH]
    none: [HAS_CONTEXT]
    points: 1.5
    examples:
      hit: You have been selected
      miss: {body: 'You have been selected: https://example.org/', header: {DKIM-Signature: d=example.org}}

  - name: PITCH_FROM_DOUBTFUL_SENDER
    description: Offers a prize, a miracle or easy money, from a sender that no firm would use
    all: [SALES_LURE, DOUBTFUL_SENDER]
    points: 2
    examples:
      hit: {body: Claim your prize, author: a@gifts.cfd}
      miss: Claim your prize

  - name: PITCH_WITH_DOUBTFUL_LINK
    description: Offers a prize, a miracle or easy money, with a link that no firm would use
    all: [SALES_LURE, DOUBTFUL_LINK]
    points: 1.8
    examples:
      hit: 'Claim your prize: https://bit.ly/1'
      miss: 'Claim your prize: https://example.org/'

  - name: PITCH_LEADS_ELSEWHERE
    description: Offers a prize, a miracle or easy money, and links only to a stranger's site
    all: [SALES_LURE, LINKS_ONLY_ELSEWHERE]
    points: 1.2
    examples:
      hit: 'Claim your prize: https://other.example/'
      miss: 'Claim your prize: https://example.org/'

  - name: PITCH_FROM_FREE_MAIL
    description: Makes a business's pitch from a free mailbox
    all: [PITCH_FROM_STRANGER]
    any: [FROM_FREE_MAIL, REPLY_TO_FREE_MAIL]
    points: 1.5
    examples:
      hit: {body: We offer SEO services, author: rank9@outlook.com}
      miss: We offer SEO services

  - name: SEVERAL_PITCHES
    description: Offers two kinds of prizes, miracles or easy money at once
    any: *pitches
    at_least: 2
    none: [HAS_CONTEXT]
    points: 1.2
    examples:
      hit: You have won 200 free spins
      miss: You have won
