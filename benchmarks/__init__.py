"""`make bench`: scalewhy beside kubectl on a big cluster."""
