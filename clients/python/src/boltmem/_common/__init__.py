"""Request bodies, deadlines and forks: what every other part uses."""
