"""Clusters as dense regions: HDBSCAN and DBSCAN."""
