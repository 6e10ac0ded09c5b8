"""From network traffic records to an honestly scored intrusion detector."""
