# On a slow machine a progress bar would appear, and count as a message.
withr::local_options(cli.progress_show_after = Inf, .local_envir = teardown_env())
