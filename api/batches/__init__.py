"""Running the commands on one input or many, so that no work is lost, repeated or overwritten."""
