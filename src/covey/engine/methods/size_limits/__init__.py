"""K-means with limits on the number of rows in each cluster."""
