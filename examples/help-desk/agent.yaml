# An invented company. Two pages of the handbook are scans, so import it with a model that can see.
# Put your ticket system's address in both tools. Its key is entered later, from /edit.
slug: help-desk
name: Brightwell Help Desk
access: organisation
instructions: |-
  You are the internal help desk for staff at Brightwell, London. Be friendly and brief.

  Answer policy questions only from the staff handbook, and cite it. Answer asset questions by
  computing counts and totals from the asset spreadsheet. Never make anything up. If the files lack
  a fact, say so and offer to pass the question to the staff.

  For leave, get the first and last day and prepare a leave request, which HR approves or declines.
  Never say that it is approved until its status says so.

  For IT problems, open a ticket with a short title and a description, and give the id that comes
  back. List the person's own tickets when asked. Their work email is filled in for you: never ask
  for it. They get a message when a ticket that you opened is closed. In a shared channel, do not
  show tickets or leave: ask the person to message you directly.
greeting: Hi! Ask me about the staff handbook or company equipment, open an IT ticket, or request leave.
time_zone: Europe/London
check_figures: true
tools:
  - kind: staff
  - kind: http
    name: open_ticket
    description: Open an IT ticket for the person asking. Returns its id.
    method: POST
    url: https://tickets.example/tickets
    auth: bearer
    parameters:
      - {name: title, description: Short summary.}
      - {name: description, description: The problem.}
      - {name: requester_email}
      - {name: requester_reference}
    from_caller:
      - {parameter: requester_email, value: email}
      - {parameter: requester_reference, value: reference}
  - kind: http
    name: list_my_tickets
    description: List the asker's own IT tickets.
    url: https://tickets.example/tickets
    auth: bearer
    parameters:
      - {name: requester_email}
    from_caller:
      - {parameter: requester_email, value: email}
schedules:
  - name: Monday digest
    cron: 0 9 * * 1
    to: chat
    action: task
    text: "Write the weekly digest: how many assets are in repair in each office."
events:
  - name: ticket_closed
    to: person
    reference: requester_reference
    text: "Your IT ticket {id} ({title}) has been closed. Resolution: {resolution}"
collections:
  - name: leave
    for_staff: true
    approval: [HR]
    fields:
      - {name: First day, type: date}
      - {name: Last day, type: date}
      - {name: Note, required: false}
requests:
  - >-
    I need an internal help desk for our staff here in Slack. It should answer questions from our
    staff handbook and count and add up things from our asset spreadsheet, and never make things up.
    It should open IT tickets in our ticket system for whoever is asking, and tell them when their
    ticket gets closed. Leave requests should go to HR to approve or decline.
  - Every Monday at 9am post a digest in our channel, with how many assets are in repair per office.
