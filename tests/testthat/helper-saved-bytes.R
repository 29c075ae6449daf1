saved_bytes_hold <- function(object, text) {
  length(grepRaw(text, serialize(object, NULL), fixed = TRUE)) > 0
}

# Built at run time, so that no function's code spells it.
hidden_word <- function() paste0("swordfish", 4711)
