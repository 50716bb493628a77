"""What to run next, and what the samples mean. Nothing here touches the outside."""
