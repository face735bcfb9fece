"""Reading and writing tables: files and stores in, numbers out, and the cells back again."""
