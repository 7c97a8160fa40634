# Lets Codex run its own sandbox inside the runners, at the price of Docker's system call filter:
#   docker compose -f docker-compose.yml -f docker/codex-sandbox.yml up

x-sandboxed: &sandboxed
  security_opt: ["seccomp=unconfined", "apparmor=unconfined"]
  environment:
    SHOGUN_CODEX_SANDBOX: ""

services:
  shogun: *sandboxed
  karou: *sandboxed
  ashigaru: *sandboxed
  task: *sandboxed
