"""What every part needs: errors, validated settings, safe output and the bundled files."""
