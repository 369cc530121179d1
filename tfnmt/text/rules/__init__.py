"""What happens to a line around the search: sentences, placeholders, numbers and terms."""
