# Fetch the mail and a coffee, in any order, and bring them to the office.
tasks:
  mail: {done: "info['mail']"}
  coffee: {done: "info['coffee']"}
  deliver: {needs: [mail, coffee], done: "info['office']"}
constraints:
  plants: {never: "info['plant']", hard: true}
