# Take the jobs that pay well, unless two are waiting already.
actions: [refuse, admit]
facts:
  jobs: obs[0]
  fare: obs[1]
advice:
  - {when: fare >= 6 and jobs < 5, action: admit}
  - {action: refuse}
