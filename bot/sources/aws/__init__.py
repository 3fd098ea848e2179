"""A live AWS account, through boto3."""
