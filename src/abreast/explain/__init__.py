"""`abreast explain`: finding the functions that got slower."""
