"""Events and backgrounds to soundscapes: `plan` draws a recipe, `render` turns it into sound."""
