name: dask
files: [driver.py, worker.py]
# python3 needs the packages of README.md on every node. To ship them instead, pack an environment, add
#   archives: ["env.tar.gz#env"]
# and start both commands with env/bin/python.

driver:
  command: [python3, driver.py]
  memory: 512m

roles:
  worker:
    command: [python3, worker.py]
    count: 0 # the driver asks for them
    memory: 512m
    restarts: 3
    gang: false
