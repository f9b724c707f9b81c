"""From a descriptor to motor commands: the policy, its supervision, and safety."""
