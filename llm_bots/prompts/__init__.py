"""From Screens to messages, and from a reply to an answer."""
