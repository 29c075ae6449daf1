skip_on_os("windows")

interrupted <- function(code) inherits(tryCatch(code, interrupt = identity), "interrupt")

# Starts `action(pid of this process)` on the node, and leaves its reply unread.
start_on <- function(node, action) {
  environment(action) <- baseenv()
  start_call(node, action, Sys.getpid())
}

# The value of the next reply, or "silence" from a worker that is waiting for the rest of a message.
heard_from <- function(node) {
  if (socketSelect(list(node$con), timeout = 20)) unserialize(node$con)$value else "silence"
}

roster_of <- function(cluster) list2env(list(cluster = cluster, lost = FALSE, calls = 0))

send <- function(roster, input) call_nodes(roster, function(k) list("take_input", list(input), 1))

test_that("an interrupt waits for the end of a message that is being sent", {
  cluster <- local_cluster(1)
  node <- cluster[[1]]
  start_on(node, function(main) {
    Sys.sleep(0.5)
    tools::pskill(main, tools::SIGINT)
    Sys.sleep(0.3)
    "busy"
  })
  # The message overflows the socket's buffer, so it stalls while the worker is busy. The call
  # takes "busy" for its reply, and leaves the true one.
  expect_true(interrupted(send(roster_of(cluster), raw(5e7))))
  expect_identical(heard_from(node)["place"], list(place = 1))
})

test_that("an interrupt waits for the end of a reply that is being read", {
  cluster <- local_cluster(1)
  node <- cluster[[1]]
  start_on(node, function(main) {
    open <- showConnections()
    socket <- getConnection(rownames(open)[open[, "class"] == "sockconn"])
    reply <- serialize(list(value = numeric(1000)), NULL)
    writeBin(reply[1:4000], socket)
    Sys.sleep(0.5)
    tools::pskill(main, tools::SIGINT)
    Sys.sleep(0.3)
    writeBin(reply[-(1:4000)], socket)
    "next"
  })
  expect_true(interrupted(send(roster_of(cluster), 0)))
  expect_identical(heard_from(node), "next")
})

test_that("a second interrupt gives up on a message that has stalled", {
  cluster <- local_cluster(1)
  node <- cluster[[1]]
  worker <- parallel::clusterCall(cluster, Sys.getpid)[[1]]
  withr::defer(tools::pskill(worker, tools::SIGKILL))
  start_on(node, function(main) {
    for (k in 1:2) {
      Sys.sleep(0.5)
      tools::pskill(main, tools::SIGINT)
    }
    Sys.sleep(30)
  })
  roster <- roster_of(cluster)
  expect_true(interrupted(send(roster, raw(5e7))))
  dismiss_crew(roster)
  expect_false(socketSelect(list(node$con), timeout = 0))
})
