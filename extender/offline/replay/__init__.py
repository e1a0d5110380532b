"""`replay`: recordings decided again, and captured calls answered."""
