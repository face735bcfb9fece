"""Where rows live. A source runs steps over its blocks, and names no algorithm."""
