name: primes
files: [primes]

driver:
  command: [./primes, -digits, "9"]
  memory: 256m

roles:
  sieve:
    command: [./primes, -worker] # add -crash to see lost workers replaced
    count: 3
    memory: 256m
    restarts: 3
    gang: false
