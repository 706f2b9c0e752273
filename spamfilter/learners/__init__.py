"""The learners, behind one protocol, and how lessons are taught to them."""
