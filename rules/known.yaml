# What the structural tests know. Your own rule files can add to these lists.
# "name.*" stands for the name under .com, .net, .org and every country's ending.

domains:
  # Anyone can have an address here, so it says nothing of who they are.
  free_mail: [
    126.com, 163.com, accountant.com, aim.com, aol.*, bk.ru, bol.com.br, consultant.com, daum.net,
    diplomats.com, email.com, europe.com, financier.com, freenet.de, gmail.com, gmx.*,
    googlemail.com, hotmail.*, icloud.com, ig.com.br, inbox.lv, inbox.ru, laposte.net, lawyer.com,
    libero.it, list.ru, live.*, mail.com, mail.ru, me.com, msn.com, naver.com, onet.pl, outlook.*,
    post.com, proton.me, protonmail.*, qq.com, rambler.ru, rediffmail.com, rocketmail.com,
    seznam.cz, sina.com, terra.com.br, tuta.io, tutanota.*, uol.com.br, usa.com, virgilio.it,
    web.de, wp.pl, yahoo.*, yandex.*, ymail.com, zohomail.*,
  ]
  # Internet providers, paid mailboxes, relays and hosts of lists: one customer's mail says nothing of the next one's.
  providers: [
    abv.bg, amazonses.com, appleid.com, duck.com, freelists.org, gappssmtp.com, googlegroups.com,
    groups.io, mozmail.com, onmicrosoft.com, simplelogin.com, contaboserver.net, hstgr.cloud,
    secureserver.net,
    alice.it, att.net, bellsouth.net, bigpond.com, bigpond.net.au, bluewin.ch, btinternet.com,
    centurylink.net, charter.net, comcast.net, cox.net, docomo.ne.jp, earthlink.net, fastmail.*,
    free.fr, frontier.com, hanmail.net, hey.com, interia.pl, kpnmail.nl, mac.com, mailbox.org,
    o2.pl, optonline.net, optusnet.com.au, orange.fr, pm.me, pobox.com, posteo.*, rogers.com, rr.com,
    runbox.com, sbcglobal.net, sfr.fr, shaw.ca, sky.com, skynet.be, sympatico.ca, t-online.de,
    talktalk.net, telefonica.net, telenet.be, telia.com, telus.net, tiscali.*, ukr.net,
    verizon.net, virginmedia.com, vodafonemail.de, wanadoo.fr, xs4all.nl, xtra.co.nz, ziggo.nl,
  ]
  # Honest mail links here as a matter of course: to count clicks, to take payment, to be followed.
  mail_services: [
    acemlna.com, acemlnb.com, activehosted.com, adj.st, aftership.com, app.link, atlassian.net,
    attentivemobile.com, aweber.com, awstrack.me, beehiiv.com, brevo.com, bsky.app, calendly.com,
    campaign-archive.com, ccsend.com, cleverreach.com, cmail19.com, cmail20.com,
    constantcontact.com, convertkit-mail.com, convertkit-mail2.com, createsend1.com, crsend.com,
    customer.io, customeriomail.com, discord.com, discord.gg, dotdigital-email.com, eepurl.com,
    eloqua.com, emarsys.net, en25.com, eventbrite.*, exacttarget.com, exct.net, force.com,
    freshdesk.com, getresponse.com, github.com, gitlab.com, hubspot.com, hubspotemail.net,
    hubspotlinks.com, intercom-mail.com, intercom.com, iterable.com, kit.com, klaviyo.com,
    klclick.com, klclick1.com, klclick2.com, klclick3.com, kmail-lists.com, list-manage.com,
    mailchi.mp, mailchimp.com, mailerlite.com, mailgun.com, mailgun.net, mailgun.org, mailjet.com,
    mandrillapp.com, medallia.com, meetup.com, mimecast.com, mimecastprotect.com, mjt.lu,
    mktoweb.com, mlsend.com, narvar.com, onelink.me, pardot.com, patreon.com, pinterest.*,
    postmarkapp.com, proofpoint.com, pstmrk.it, qualtrics.com, rdstation.com.br, reddit.com,
    rs6.net, sailthru.com, salesforce.com, sendgrid.net, sendibm1.com, sendibm3.com, sendibt2.com,
    sendibt3.com, sp1-brevo.net, sharepoint.com,
    shop.app, shopify.com, shopifyemail.com, slack.com, sparkpostmail.com,
    squareup.com, stripe.com, substack.com, surveymonkey.com, threads.net, tiktok.com,
    trustpilot.com, twitter.com, urldefense.com, vimeo.com, wikipedia.org, x.com, xero.com,
    youtu.be, youtube.com, zendesk.com, zoho.*, zoom.us,
    # Hiring, signing in, store cards and secure mail, which firms run in their clients' names.
    adp.com, ashbyhq.com, avature.net, bamboohr.com, brassring.com, breadfinancial.com,
    cisco.com, comenity.net, duosecurity.com, eightfold.ai, greenhouse-mail.io, greenhouse.io,
    gupy.io, icims.com, jobvite.com, lever.co, myworkday.com, myworkdayjobs.com, okta.com,
    onelogin.com, personio.*, service-now.com, smartrecruiters.com, successfactors.com,
    successfactors.eu, syf.com, synchrony.com, synchronybank.com, taleo.net, virtru.com,
    workable.com, workday.com, zixmail.net,
  ]

# Names that phishing and prize scams borrow. A name that is also a common word or surname is
# given with the word that makes it the brand.
brands:
  # Accounts and software
  - {names: [Adobe], domains: [adobe.com, adobesign.com, echosign.com]}
  - {names: [Apple, iCloud, iTunes], domains: [apple.com, icloud.com, itunes.com]}
  - {names: [cPanel], domains: [cpanel.net, cpanel.com]}
  - {names: [DocuSign], domains: [docusign.*]}
  - {names: [Dropbox], domains: [dropbox.com, dropboxmail.com, hellosign.com]}
  - names: [Facebook, Instagram, Meta for Business, Meta Business, WhatsApp]
    domains: [facebook.com, facebookmail.com, fb.com, instagram.com, meta.com, metamail.com, whatsapp.com]
  - {names: [Google, Gmail], domains: [google.*, youtube.com]}
  - {names: [Intuit, QuickBooks], domains: [intuit.com, quickbooks.com]}
  - {names: [IONOS], domains: [ionos.*, 1and1.*, 1und1.de]}
  - {names: [LinkedIn], domains: [linkedin.com]}
  - {names: [McAfee], domains: [mcafee.com]}
  - names: [Microsoft, Office 365, OneDrive, SharePoint]
    domains: [microsoft.com, microsoft365.com, microsoftonline.com, office.com, office365.com, onedrive.com, sharepointonline.com, azure.com, windowsazure.com, windows.com, aka.ms, xbox.com, skype.com]
  - {names: [Norton LifeLock, Norton Antivirus, Norton 360, Norton Security], domains: [nortonlifelock.com, norton.com, lifelock.com, gendigital.com]}
  - {names: [OVHcloud, OVH], domains: [ovhcloud.com, ovh.*]}
  - {names: [STRATO], domains: [strato.*]}
  - {names: [WeTransfer], domains: [wetransfer.com, we.tl]}
  # Streaming and telephone
  - {names: [Disney Plus], domains: [disneyplus.com, disney.*]}
  - {names: [Netflix], domains: [netflix.com]}
  - {names: [SiriusXM], domains: [siriusxm.com]}
  - {names: [Spotify], domains: [spotify.com, spotifymail.com]}
  - {names: [Telekom], domains: [telekom.*, t-online.de]}
  - {names: [Verizon], domains: [verizon.*, verizonwireless.com, vzw.com]}
  - {names: [Vodafone], domains: [vodafone.*]}
  - {names: [Xfinity], domains: [xfinity.com, comcast.*]}
  # Shops and travel
  - {names: [Ace Hardware], domains: [acehardware.com]}
  - {names: [ADAC], domains: [adac.de]}
  - {names: [ALDI], domains: [aldi.*, aldi-sued.de, aldi-nord.de]}
  - {names: [Amazon], domains: [amazon.*, amazonses.com, primevideo.com, amzn.to, audible.*, aws.com]}
  - {names: [Best Buy, Geek Squad], domains: [bestbuy.*, geeksquad.com]}
  - {names: [Booking.com], domains: [booking.com]}
  - {names: [Carrefour], domains: [carrefour.*]}
  - {names: [Costco], domains: [costco.*]}
  - {names: [CVS], domains: [cvs.com, cvshealth.com]}
  - {names: [Decathlon], domains: [decathlon.*]}
  - {names: [eBay], domains: [ebay.*]}
  - {names: [EDEKA], domains: [edeka.de]}
  - {names: [Harbor Freight], domains: [harborfreight.com]}
  - {names: [Home Depot], domains: [homedepot.*]}
  - {names: [IKEA], domains: [ikea.*]}
  - {names: [Kohl's], domains: [kohls.com]}
  - {names: [Leroy Merlin], domains: [leroymerlin.*]}
  - {names: [Lidl], domains: [lidl.*, lidlplus.*]}
  - {names: [Lowe's], domains: [lowes.*]}
  - {names: [Marriott], domains: [marriott.*, email-marriott.com, res-marriott.com]}
  - {names: [MediaMarkt], domains: [mediamarkt.*]}
  - {names: [Mercado Livre, Mercado Libre, Mercado Pago], domains: [mercadolivre.*, mercadolibre.*, mercadopago.*]}
  - {names: [Omaha Steaks], domains: [omahasteaks.com]}
  - {names: [REWE], domains: [rewe.de]}
  - {names: [Sam's Club], domains: [samsclub.com]}
  - {names: [Temu], domains: [temu.com, temuemail.com]}
  - {names: [Walgreens], domains: [walgreens.com]}
  - {names: [Walmart], domains: [walmart.*]}
  # Parcels
  - {names: [Canada Post], domains: [canadapost.ca, canadapost-postescanada.ca]}
  - {names: [Chronopost], domains: [chronopost.fr]}
  - {names: [Correios], domains: [correios.com.br]}
  - {names: [Correos], domains: [correos.*, correosexpress.com]}
  - {names: [CTT], domains: [ctt.pt, cttexpress.com, cttexpresso.pt]}
  - {names: [DHL, Deutsche Post], domains: [dhl.*, deutschepost.de, dhlecommerce.*, dhlparcel.*, dpdhl.com]}
  - {names: [DPD], domains: [dpd.*, dpdlocal.co.uk, dpdgroup.com]}
  - {names: [Evri], domains: [evri.com]}
  - {names: [FedEx], domains: [fedex.com]}
  - {names: [GLS], domains: [gls-group.*, gls-pakete.de, gls-germany.com, gls-spain.*, gls-france.com, gls.de]}
  - {names: [La Poste, Colissimo], domains: [laposte.fr, laposte.info, colissimo.fr, notif-colissimo-laposte.info]}
  - {names: [Mondial Relay], domains: [mondialrelay.*]}
  - {names: [Royal Mail], domains: [royalmail.com]}
  - {names: [UPS], domains: [ups.com, upsemail.com]}
  - {names: [USPS], domains: [usps.com, usps.gov]}
  # Banks and payment
  - {names: [American Express, Amex], domains: [americanexpress.*, aexp.com]}
  - {names: [Banco do Brasil], domains: [bb.com.br]}
  - {names: [Bank of America], domains: [bankofamerica.com, bofa.com]}
  - {names: [Barclays], domains: [barclays.*, barclaycard.*, barclaysus.com]}
  - {names: [BBVA], domains: [bbva.*]}
  - {names: [BNP Paribas], domains: [bnpparibas.*, mabanque.bnpparibas]}
  - {names: [Bradesco], domains: [bradesco.com.br, banco.bradesco, infobradesco.com.br, bradescoseguros.com.br]}
  - {names: [CaixaBank], domains: [caixabank.*]}
  - {names: [Caixa Econômica], domains: [caixa.gov.br]}
  - {names: [Capital One], domains: [capitalone.*]}
  - {names: [Chase Bank, Chase Online, JPMorgan Chase], domains: [chase.*, jpmorgan.com, jpmchase.com]}
  - {names: [Citibank], domains: [citibank.*, citi.com]}
  - {names: [Commerzbank], domains: [commerzbank.*]}
  - {names: [Crédit Agricole], domains: [credit-agricole.*]}
  - {names: [Deutsche Bank], domains: [deutsche-bank.*, db.com]}
  - {names: [DKB], domains: [dkb.de]}
  - {names: [HSBC], domains: [hsbc.*]}
  - {names: [Itaú], domains: [itau.*, itau-unibanco.com.br]}
  - {names: [Livelo], domains: [livelo.com.br, pontoslivelo.com.br]}
  - {names: [Mastercard], domains: [mastercard.*]}
  - {names: [Navy Federal], domains: [navyfederal.org]}
  - {names: [Nubank], domains: [nubank.com.br, nu.com.mx]}
  - {names: [PayPal], domains: [paypal.*, paypal-communication.com, paypalobjects.com]}
  - {names: [Postbank], domains: [postbank.de]}
  - {names: [Santander], domains: [santander.*, bancosantander.es, gruposantander.*, santanderbank.com]}
  - {names: [Société Générale], domains: [societegenerale.*, socgen.com, sg.fr]}
  - {names: [Sparkasse], domains: [sparkasse.*]}
  - {names: [Volksbank], domains: [volksbank.*, vr.de]}
  - {names: [Wells Fargo], domains: [wellsfargo.com, wf.com]}
  # Crypto
  - {names: [Binance], domains: [binance.*]}
  - {names: [Coinbase], domains: [coinbase.com]}
  - {names: [Ledger Live, Ledger Support, Ledger Wallet], domains: [ledger.com, ledger.fr]}
  - {names: [MetaMask], domains: [metamask.io, consensys.*]}
  - {names: [OpenSea], domains: [opensea.io]}
  - {names: [Trezor], domains: [trezor.io]}
  - {names: [Trust Wallet], domains: [trustwallet.com]}
  # The state
  - {names: [Agencia Tributaria], domains: [agenciatributaria.*, aeat.es]}
  - {names: [Ameli, Assurance Maladie], domains: [ameli.fr, assurance-maladie.fr]}
  - {names: [ANTAI], domains: [antai.gouv.fr, antai.fr]}
  - {names: [Mein ELSTER, ELSTER Online, ELSTER Finanzamt], domains: [elster.de]}
  - {names: [E-ZPass], domains: [e-zpassny.com, ezpassnj.com, e-zpassiag.com]}
  - {names: [HMRC], domains: [hmrc.gov.uk, notifications.service.gov.uk]}
  - {names: [Internal Revenue Service, IRS], domains: [irs.gov, govdelivery.com]}
  - {names: [Receita Federal], domains: [fazenda.gov.br, rfb.gov.br, economia.gov.br]}
  - {names: [Social Security Administration], domains: [ssa.gov]}
