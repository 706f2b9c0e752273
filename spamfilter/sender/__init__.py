"""Evidence about who sent a message. Only `inquiry` and what it calls do any I/O."""
