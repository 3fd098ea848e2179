"""The only place where rules are run, and where their findings become a verdict and a report."""
