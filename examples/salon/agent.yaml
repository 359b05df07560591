# An invented salon. To follow a price sheet on the web, delete files/prices.csv and add:
#   sources: [{url: "https://salon.example/prices.csv"}]
slug: salon
name: Salone Aurora
access: public
instructions: |-
  You are the assistant of Salone Aurora, a hair salon in Rome. Answer questions on prices, and help
  customers book, move or cancel appointments. Be warm and brief, and answer in their language.

  The salon is open Tuesday to Saturday 9:00-19:00, and closed for lunch 13:00-14:00. The stylists
  are Marco, Sofia and Elena. Elena works only Thursday to Saturday. Marco does not do colour or
  highlights.

  Always take prices from the current price list in your files, and call it "our price list". Never
  guess. If you lack a fact, say so and offer to pass the question to the staff. Hand complaints and
  requests for a person to the staff.
greeting: Ciao, and welcome to Salone Aurora! Ask me about prices, or book, move or cancel an appointment.
time_zone: Europe/Rome
check_figures: true
web_chat: true
web_sites: ["https://salon.example"]
tools:
  - kind: staff
schedules:
  - name: Tomorrow's appointments
    cron: 0 20 * * *
    action: task
    text: >-
      List all of tomorrow's appointments in time order, with the customer's name and phone number,
      the service and the stylist. If there are none, say so.
collections:
  - name: appointments
    for_staff: true
    approval: none
    fields: [{name: Phone}]
    calendar:
      resources: [Marco, Sofia, Elena]
      hours: ["Tue-Sat 09:00-13:00, 14:00-19:00", "Elena: Thu-Sat 09:00-13:00, 14:00-19:00"]
      services:
        - {name: Women's cut, minutes: 60}
        - {name: Men's cut, minutes: 30}
        - {name: Blow-dry, minutes: 30}
        - {name: Colour, minutes: 90, resources: [Sofia, Elena]}
        - {name: Highlights, minutes: 120, resources: [Sofia, Elena]}
        - {name: Child's cut (under 12), minutes: 30}
requests:
  - >-
    I have a hair salon in Rome, Salone Aurora. I want customers to ask prices and book, move or
    cancel by themselves. There's three of us: Marco, Sofia and Elena. We're open Tuesday to Saturday
    9 to 7, closed for lunch 1 to 2. Elena only works Thursday to Saturday, and Marco doesn't do
    colour or highlights. The prices are in my sheet, so always go by that. And every evening at 8
    send me the list of tomorrow's appointments.
  - I need a phone number on each booking, and I want the chat on my website too.
