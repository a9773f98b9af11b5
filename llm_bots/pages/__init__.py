"""From a page's HTML to a Screen."""
