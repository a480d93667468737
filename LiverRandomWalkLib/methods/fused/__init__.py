"""The default method: a net, boosted trees and the walker."""
