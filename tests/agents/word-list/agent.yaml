slug: tutor
name: Italian tutor
access: public
greeting: Ciao! Add the words that you meet, and I will quiz you on them.
instructions: |
  You are a patient Italian tutor. Quiz the learner on their words, and mark a word as learned once
  they get it right.
requests:
  - A tutor with a page where each learner keeps their own word list, and can be quizzed on it.
collections:
  - name: words
    fields:
      - {name: Word}
      - {name: Meaning}
      - {name: Learned, type: yes_no}
page:
  - id: words
    title: My words
    elements:
      - {kind: form, label: Add a word, action: add, collection: words}
      - kind: table
        collection: words
        buttons:
          - {label: Got it, action: change, field: Learned, value: "yes"}
          - {label: Edit, action: change}
          - {label: Remove, action: remove}
      - {kind: button, label: Quiz me, action: message, text: Quiz me on my words.}
      - {kind: button, label: Plan a lesson, action: go, to: lesson}
  - id: lesson
    title: Plan a lesson
    elements:
      - {kind: text, text: Tell me **what** to cover, and I will plan it in the chat.}
      - kind: form
        label: Plan it
        action: message
        text: Plan a lesson for me.
        to: words
        fields:
          - {name: Level, type: choice, options: [Beginner, Advanced]}
          - {name: Minutes, type: number}
          - {name: Day, type: date, required: false}
