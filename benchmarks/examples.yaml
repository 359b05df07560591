# One usual conversation with each example: what the visitor says, and the model's answers to it.
clinic:
  - says: Здравствуйте! Сколько стоит чистка зубов?
    model: [Здравствуйте! Профессиональная чистка есть в нашем прайсе. Хотите записаться на приём?]
  - says: У меня аллергия на лидокаин, запомните.
    model:
      - remember: {fact: Аллергия на лидокаин.}
      - Запомнила. Обязательно скажите об этом и врачу перед приёмом.
  - says: Запишите меня на четверг, телефон 555 01$number.
    model:
      - draft_staff_request: {text: "Чистка зубов в четверг. Телефон 555 01$number."}
      - Я подготовила заявку. Нажмите кнопку ниже, и администратор вам ответит.
contract-reviewer:
  - says: /attach $contract
    model:
      - start_run: {}
  - says: Supplier
    model:
      - complete_step: {result: "Clause 12 has no cap on our liability. Clause 40 renews by itself."}
      - complete_step: {result: Two problems., path: Problems}
      - make_document:
          name: Memo.docx
          markdown: |
            # Review memo
            ## Uncapped liability, clause 12
            Our liability has no limit. Suggested wording: "The Supplier's liability is limited to
            the fees paid in the last [12] months."
            ## Auto renewal, clause 40
            The contract renews unless we object. Suggested wording: "It renews only in writing."
      - complete_step: {result: I found two problems. The memo has suggested wording for each.}
help-desk:
  - says: How many days of annual leave do I get?
    model: ["Full-time staff have 27 days, and up to 5 carry over (handbook.pdf, page 1)."]
  - says: How many laptops do we have in Leeds?
    model:
      - query: {sql: "SELECT count(*) FROM assets WHERE Type = 'Laptop' AND Office = 'Leeds'"}
      - I have counted the laptops in Leeds from the asset list (assets.xlsx).
  - says: I would like $day off.
    model:
      - save_record:
          collection: leave
          values: [{field: First day, value: "$day"}, {field: Last day, value: "$day"}]
      - Here is your request. Press Send, and HR will decide.
salon:
  - says: How much is a women's cut?
    model: ["A women's cut is €42 on our price list, and takes an hour. Would you like to book one?"]
  - says: Yes, on $day at 10 please. My number is 06 5550 1$number.
    model:
      - offer_times:
          collection: appointments
          day: "$day"
          time: "10:00"
          service: Women's cut
          values: [{field: Phone, value: "06 5550 1$number"}]
      - That time is free. Please confirm below.
  - says: Can I bring my dog?
    model:
      - lack_answer: {question: Can customers bring a dog?}
      - I don't know. You can ask the staff with the button below.
tutor:
  - says: Hello! Yesterday I goed to the cinema with $number friends.
    model:
      - save_record:
          collection: Errori
          values:
            - {field: Errore, value: I goed}
            - {field: Correzione, value: I went}
            - {field: Regola, value: Go è irregolare.}
            - {field: Data, value: "$day"}
      - Quasi! Si dice "I **went**", perché "go" è irregolare. What film did you see?
  - says: A film about a lighthouse.
    model: [Great! "Lighthouse" vuol dire "faro". Did you like it? Tell me why.]
  - says: Yes, because the sea was beautiful.
    model: ["Perfetto, nessun errore! Would you like to live by the sea?"]
