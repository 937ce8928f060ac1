"""How messages travel: sockets, watched folders and detector streams."""
