"""`abreast bisect`: finding the commit that caused a slowdown."""
