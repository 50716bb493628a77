"""Running benchmark commands and measuring them."""
